"""The methods of training, each with its server's half and its sites' half."""
