from benchmarks import gpu


def test_the_benchmark_covers_every_target_and_kernel(backend, monkeypatch):
    monkeypatch.delenv("PPIA_FAST_DATA", raising=False)
    small = {"SAMPLES": 200, "MOST_SAMPLES": 300, "CLASSES": 3, "NETWORK": (90, 200), "ALPHA": 40}
    small |= {"WORKING_SET": (70, 20), "COPY_VALUES": 99, "PRODUCT_SIZE": 9, "BUDGET": 1e-6}
    for name, value in small.items():
        monkeypatch.setattr(gpu, name, value)
    text = gpu.report(backend.device)
    for line in "200 samples", "300 samples", "CPU cores", "plain CuPy", *backend.kernel_names:
        assert line in text
