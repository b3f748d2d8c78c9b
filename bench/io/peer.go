// The example server's logic in Go, with a goroutine for each connection and without net/http.
package main

import (
	"bytes"
	"fmt"
	"log"
	"net"
	"runtime"
	"time"
)

var (
	hello = []byte("HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 13\r\n" +
		"\r\nHello, world\n")
	headersEnd = []byte("\r\n\r\n")
)

func isPlainGet(request []byte) bool {
	return bytes.HasPrefix(request, []byte("GET ")) &&
		bytes.Contains(request, []byte(" HTTP/1.1\r\n")) &&
		!bytes.Contains(request, []byte("\nContent-Length:")) &&
		!bytes.Contains(request, []byte("\nTransfer-Encoding:")) &&
		!bytes.Contains(request, []byte("\nConnection: close"))
}

func serve(connection net.Conn) {
	defer connection.Close()
	input, length := make([]byte, 2048), 0
	for length < len(input) {
		if end := bytes.Index(input[:length], headersEnd); end >= 0 {
			if !isPlainGet(input[:end+2]) {
				return
			}
			length = copy(input, input[end+4:length])
			connection.SetWriteDeadline(time.Now().Add(time.Minute))
			if _, err := connection.Write(hello); err != nil {
				return
			}
			continue
		}
		connection.SetReadDeadline(time.Now().Add(time.Minute))
		got, err := connection.Read(input[length:])
		if err != nil {
			return
		}
		length += got
	}
}

func main() {
	runtime.GOMAXPROCS(1)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("Listening on 127.0.0.1 port", listener.Addr().(*net.TCPAddr).Port)
	for {
		connection, err := listener.Accept()
		if err != nil {
			log.Fatal(err)
		}
		go serve(connection)
	}
}
