"""The methods that the papers compare with, and Res-CBM."""
