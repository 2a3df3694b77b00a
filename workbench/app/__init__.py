"""The Streamlit workbench. `server.serve` starts it."""
