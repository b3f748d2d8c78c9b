clf_add_bench(latency SOURCES main.c client.c server.c LIBRARIES clearfiber_shared m)
clf_add_go_peer(latency peer.go)
