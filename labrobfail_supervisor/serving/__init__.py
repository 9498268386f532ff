"""Starting vLLM as the `vlm` detector needs it."""
