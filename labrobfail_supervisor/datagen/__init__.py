"""Making LabRobFail-Data: labelled episodes in pairs, questions about them, and a card."""
