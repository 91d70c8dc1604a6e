"""What all methods for dated graphs share."""
