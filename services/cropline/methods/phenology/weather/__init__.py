"""From the rows of a weather table to clean daily series in °C and mm, for each site."""
