"""Tasks to the service exactly once: submit, reconcile, collect, budget and due times."""
