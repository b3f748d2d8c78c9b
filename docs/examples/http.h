/* Just enough HTTP/1.1 for http_server.c: it answers GET requests that have no body. */
#ifndef EXAMPLE_HTTP_H
#define EXAMPLE_HTTP_H

#include <stdbool.h>
#include <string.h>

#define HTTP_REQUEST_MAX 2048

#define HTTP_HELLO(connection)                                                         \
    "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 13\r\n" connection \
    "\r\nHello, world\n"
#define HTTP_REFUSAL(status) "HTTP/1.1 " status "\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"

/* Stands for the response to GET /metrics, and is that response if there are none to give. */
static const char http_metrics[] = "HTTP/1.1 503 Service Unavailable\r\nContent-Length: 0\r\n\r\n";

struct http_input {
    size_t length;
    char text[HTTP_REQUEST_MAX + 1];
};

/* Takes one request out of the input, and returns its response; or NULL if more must be read. */
static inline const char *http_respond(struct http_input *input, bool *keep_alive)
{
    char *text = input->text, *end = memmem(text, input->length, "\r\n\r\n", 4);
    *keep_alive = !end && input->length < HTTP_REQUEST_MAX;
    if (!end)
        return *keep_alive ? NULL : HTTP_REFUSAL("431 Request Header Fields Too Large");
    end[2] = '\0';
    if (text + strlen(text) != end + 2) /* a zero byte would hide the headers after it */
        return HTTP_REFUSAL("400 Bad Request");
    if (strncmp(text, "GET ", 4) != 0 || strcasestr(text, "\nContent-Length:") ||
        strcasestr(text, "\nTransfer-Encoding:"))
        return HTTP_REFUSAL("501 Not Implemented");
    *keep_alive = strstr(text, " HTTP/1.1\r\n") && !strcasestr(text, "\nConnection: close");
    bool wants_metrics =
        end - text > 12 && memcmp(text + 4, "/metrics", 8) == 0 && strchr(" ?", text[12]);
    input->length -= (size_t)(end + 4 - text);
    memmove(text, end + 4, input->length);
    if (wants_metrics)
        return http_metrics;
    return *keep_alive ? HTTP_HELLO("") : HTTP_HELLO("Connection: close\r\n");
}

#endif
