// An echo server on Boost.Asio that answers in capitals, and its clients. Each connection is a task of plain sequential
// code, which frees its worker whenever it waits for the socket.
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <cctype>
#include <cstdio>
#include <spdag/asio.hpp>
#include <spdag/spdag.hpp>

#include "support/command_line.hpp"

namespace {

namespace net = boost::asio;
using net::ip::tcp;
using spdag::asio::use_future;

constexpr int requests_per_client = 10;
constexpr std::size_t request_size = 10'000;

void serve(tcp::socket& peer) {
  std::string text(request_size, ' ');
  for (int request = 0; request < requests_per_client; ++request) {
    net::async_read(peer, net::buffer(text), use_future).get();
    spdag::parallel_for(std::size_t{0}, text.size(), [&](std::size_t at) {
      text[at] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[at])));
    });
    net::async_write(peer, net::buffer(text), use_future).get();
  }
}

/// The alphabet over and over, in the case of `a`, from a letter that `seed` picks.
std::string letters(char a, int seed) {
  std::string text(request_size, ' ');
  for (char& each : text) each = static_cast<char>(a + seed++ % 26);
  return text;
}

void ask(tcp::socket& server, int client) {
  for (int request = 0; request < requests_per_client; ++request) {
    std::string text = letters('a', client + request);
    net::async_write(server, net::buffer(text), use_future).get();
    net::async_read(server, net::buffer(text), use_future).get();
    if (text != letters('A', client + request)) throw std::runtime_error("an answer was wrong");
  }
}

int serve_own_clients(int clients) {
  const spdag::asio::executor workers(spdag::default_scheduler());
  tcp::acceptor listener(workers, tcp::endpoint(net::ip::address_v4::loopback(), 0));

  std::vector<std::pair<tcp::socket, tcp::socket>> connections;
  for (int client = 0; client < clients; ++client) {
    tcp::socket server(workers);
    server.async_connect(listener.local_endpoint(), use_future).get();
    connections.emplace_back(std::move(server), listener.async_accept(use_future).get());
  }

  // Each task owns its socket. So if one fails, the socket closes, and the task at the other end stops waiting.
  spdag::finish([&] {
    int client = 0;
    for (auto& ends : connections) {
      spdag::async([peer = std::move(ends.second)]() mutable { serve(peer); });
      spdag::async([server = std::move(ends.first), seed = client++]() mutable { ask(server, seed); });
    }
  });
  std::printf("%d clients got %d right answers\n", clients, clients * requests_per_client);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  int clients = 50;
  example::command_line line("echo_server",
                             "[CLIENTS]\nServes its own clients over the loopback interface, and checks the answers.");
  line.operand(example::number("CLIENTS", clients, 1, 400));
  return line.run(argc, argv, [&] { return serve_own_clients(clients); });
}
