"""The actions of `referee league`, in groups. Each module has `add_actions`."""
