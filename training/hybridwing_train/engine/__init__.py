"""What every trainer shares: the run, the loop, backbones, and the saved model's card."""
