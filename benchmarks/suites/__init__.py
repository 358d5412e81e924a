"""What is measured. Each suite has a `run(settings)` that gives its rows as they are ready."""
