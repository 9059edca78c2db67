"""The server, and the pages for participants and the researcher."""
