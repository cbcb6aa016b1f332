"""REST: the routes, their OpenAPI description and its pages, and the stream of events."""
