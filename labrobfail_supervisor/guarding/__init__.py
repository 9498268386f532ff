"""Gates for an arm that is driven by the lab's own executor."""
