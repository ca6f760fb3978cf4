"""The three public contracts: operator, source and sink. Both engines run anything that keeps to them."""
