"""The MobileNet branch of one light: its network, its training and its deployed form."""
