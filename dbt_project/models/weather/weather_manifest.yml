version: 2

models:
  - name: weather_manifest
    description: What each airport owes, from the calendar. One row an airport and date, counting its local hours.
