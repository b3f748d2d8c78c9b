# cmake -DOUTPUT=html_page.h -DSCRIPT_FILES=LIST -DSTYLE_FILES=LIST -P embed.cmake
# Puts the style and the scripts into page.html, and writes what comes before and after its data as
# two C arrays.
cmake_minimum_required(VERSION 3.21)
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.html page)
foreach(kind SCRIPT STYLE)
    foreach(file IN LISTS ${kind}_FILES)
        file(READ ${file} text)
        string(APPEND ${kind} "${text}")
    endforeach()
endforeach()
string(REGEX MATCH "^(.*)@DATA@(.*)$" page "${page}")
set(head "${CMAKE_MATCH_1}")
set(tail "${CMAKE_MATCH_2}")

set(header "")
foreach(part head tail)
    string(CONFIGURE "${${part}}" text @ONLY)
    string(HEX "${text}" bytes)
    string(REGEX REPLACE "(................................)" "\\1\n" bytes "${bytes}")
    string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
    string(APPEND header "static const unsigned char page_${part}[] = {\n${bytes}};\n")
endforeach()
file(WRITE ${OUTPUT} "${header}")
