"""The champion's script, which gives every order by the numbers of a plan."""
