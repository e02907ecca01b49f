"""The store on an OpenSearch cluster. docs/opensearch.md describes its format and its guarantees."""
