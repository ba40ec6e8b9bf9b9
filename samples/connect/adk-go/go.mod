module example.com/connect

go 1.25.0

require google.golang.org/adk/v2 v2.0.0
