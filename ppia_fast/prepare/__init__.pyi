from .transformer import Prepare as Prepare
