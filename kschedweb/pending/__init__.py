"""Why pods are Pending, and the fixes that are proven to work. The jobs worker finds both."""
