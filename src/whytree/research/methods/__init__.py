"""One module for each method, named after it, whose `RECIPE` is a `recipes.Recipe`."""
