"""An engine that runs on this machine and learns from reviewed documents."""
