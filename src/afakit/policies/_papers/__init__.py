"""The methods of the papers. They import nothing of the estimators or of table reading."""
