#include "shim/mpi/errors.hpp"

#include <map>

namespace compmpi::mpi {

int class_of(int error) {
  int error_class = MPI_ERR_UNKNOWN;
  PMPI_Error_class(error, &error_class);
  return error_class;
}

int error_saying(const std::string& text, Keep keep) {
  static auto* const codes = new std::map<std::string, int>;
  if (const auto known = codes->find(text); known != codes->end()) return known->second;
  const std::string fitting = text.substr(0, MPI_MAX_ERROR_STRING - 1);
  const auto add_to = [&](int error_class) {
    int code = MPI_ERR_OTHER;
    PMPI_Add_error_code(error_class, &code);
    PMPI_Add_error_string(code, fitting.c_str());
    return code;
  };
  int code = add_to(MPI_ERR_OTHER);
  std::array<char, MPI_MAX_ERROR_STRING + 1> stored{};
  int length = 0;
  PMPI_Error_string(code, stored.data(), &length);
  if (fitting != stored.data()) {
    int own_class = MPI_ERR_OTHER;
    code = keep == Keep::text && PMPI_Add_error_class(&own_class) == MPI_SUCCESS ? add_to(own_class)
                                                                                 : MPI_ERR_OTHER;
  }
  return (*codes)[text] = code;
}

void QuietErrors::silence(MPI_Comm comm) {
  // Returns whether the handler was the fatal one.
  const auto replace = [this](MPI_Comm target, bool even_if_fatal) {
    MPI_Errhandler handler = MPI_ERRORS_RETURN;
    PMPI_Comm_get_errhandler(target, &handler);
    const bool fatal = handler == MPI_ERRORS_ARE_FATAL;
    if (handler != MPI_ERRORS_RETURN && (!fatal || even_if_fatal)) {
      saved_[count_++] = {target, handler};
      native.Comm_set_errhandler(target, MPI_ERRORS_RETURN);
    }
    return fatal;
  };
  const bool survivable = !replace(comm, false);
  if (comm != MPI_COMM_WORLD) replace(MPI_COMM_WORLD, survivable);
  replace(MPI_COMM_SELF, false);
}

void QuietErrors::restore() {
  for (std::size_t i = 0; i < count_; ++i) {
    native.Comm_set_errhandler(saved_[i].comm, saved_[i].handler);
    PMPI_Errhandler_free(&saved_[i].handler);
  }
}

}  // namespace compmpi::mpi
