/* Loaded into each process of a cell on two hosts, to lose the datagrams between them.
 *
 * PARTITION_TABLE is a file with a byte for each port: the hosts that can reach it, as bits.
 * PARTITION_HOST is this process's bit. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>

static const volatile unsigned char *table;
static int host;
static __typeof__(sendto) *real_sendto;
static __typeof__(sendmsg) *real_sendmsg;

__attribute__((constructor)) static void begin(void) {
  int file = open(getenv("PARTITION_TABLE"), O_RDONLY | O_CLOEXEC);
  table = mmap(NULL, 65536, PROT_READ, MAP_SHARED, file, 0);
  host = atoi(getenv("PARTITION_HOST"));
  real_sendto = dlsym(RTLD_NEXT, "sendto");
  real_sendmsg = dlsym(RTLD_NEXT, "sendmsg");
}

static int is_lost(const struct sockaddr_in *to) {
  return to && to->sin_family == AF_INET && !(table[ntohs(to->sin_port)] & host);
}

ssize_t sendto(int socket, const void *data, size_t size, int flags, __CONST_SOCKADDR_ARG to,
               socklen_t length) {
  if (is_lost(to.__sockaddr_in__)) return size;
  return real_sendto(socket, data, size, flags, to, length);
}

ssize_t sendmsg(int socket, const struct msghdr *message, int flags) {
  if (!is_lost(message->msg_name)) return real_sendmsg(socket, message, flags);
  ssize_t size = 0;
  for (size_t part = 0; part < message->msg_iovlen; part++) size += message->msg_iov[part].iov_len;
  return size;
}
