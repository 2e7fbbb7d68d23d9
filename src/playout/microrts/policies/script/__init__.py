"""The champion: a family of scripts, and the searches that choose among them and correct them."""
