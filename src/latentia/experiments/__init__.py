"""Live experiments in a browser: settings, tasks, storage, export and the web server."""
