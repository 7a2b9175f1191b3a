"""The programs that exchange files in the tests, and the rows that they exchange."""
