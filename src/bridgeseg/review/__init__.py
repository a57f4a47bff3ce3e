"""The review app: a local web page on which an engineer checks and corrects an inspection."""
