"""LabRobFail-Bench: Q1 to Q6 on a data set."""
