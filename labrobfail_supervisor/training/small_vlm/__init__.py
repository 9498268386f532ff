"""Makes the small VLM from nothing but the simulator and a pretrained language model."""
