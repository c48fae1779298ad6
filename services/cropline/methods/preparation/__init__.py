"""From a table as it was typed to the rows that an analysis can use, by one set of rules."""
