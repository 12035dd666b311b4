"""The networks that learn, in torch: one file each."""
