"""From labelled pages to a schema. Nothing here stores, logs or fetches."""
