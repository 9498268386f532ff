"""The `vlm` detector: a vision-language model behind an OpenAI-compatible server."""
