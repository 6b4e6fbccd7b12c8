"""The analyst's rulers and regions."""
