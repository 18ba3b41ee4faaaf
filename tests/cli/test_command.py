def test_version(gputopo):
    assert gputopo.text("--version").startswith("gputopo 1.")
