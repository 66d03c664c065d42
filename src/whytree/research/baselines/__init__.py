"""Parts of the flat concept models: the methods that the papers compare with, and Res-CBM."""
