"""Files that released versions wrote, and the answers that they gave. See README.md."""
