"""The methods of Ciompi et al., Scientific Reports 2017, that ours is compared with: its network and two SVMs."""
