#include "subject.h"

void run(long milliseconds);

FRAME static void WORK(long milliseconds)
{
    spin(milliseconds);
}

void run(long milliseconds)
{
    WORK(milliseconds);
}
