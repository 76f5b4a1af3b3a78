"""Review decisions: how they are recorded, which of them count, and how they change the published findings."""
