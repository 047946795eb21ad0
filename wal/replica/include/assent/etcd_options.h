#pragma once

#include <filesystem>
#include <string>

#include <assent/credentials.h>

namespace assent {

/// Where a group of nodes keeps its log.
struct EtcdOptions {
  /// Such as "https://etcd1:2379,https://etcd2:2379". With none, the server is on its own.
  std::string urls;

  /// Groups that share an etcd need a name each.
  std::string group = "main";

  /// The authority that signed etcd's certificates, if not one of the system's; and a certificate
  /// to show it, if it asks for one.
  TlsOptions tls;

  std::string user;
  std::filesystem::path password_file;
};

}  // namespace assent
