"""What each command's report says and shows."""
