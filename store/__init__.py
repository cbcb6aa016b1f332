"""The query layer. Whatever upholds one of the four promises lives here."""
