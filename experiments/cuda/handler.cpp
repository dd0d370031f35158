// The CPU's stand-in for XLA's PTX custom call. In place of PTX it gets the path of a library.
#include <dlfcn.h>

#include <mutex>
#include <string>
#include <vector>

#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;

static ffi::Error run(ffi::RemainingArgs operands, ffi::RemainingRets results,
                      ffi::Dictionary attributes) {
  // A library has one set of fibres, and XLA may make two calls at once.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const auto text = [&](const char* name) {
    return std::string(*attributes.get<std::string_view>(name));
  };
  void* library = dlopen(text("kernel_data").c_str(), RTLD_NOW);
  void* launch = library ? dlsym(library, ("launch_" + text("name")).c_str()) : nullptr;
  if (!launch) return ffi::Error::Internal(dlerror());
  std::vector<void*> pointers;
  for (size_t i = 0; i < operands.size(); ++i)
    pointers.push_back(operands.get<ffi::AnyBuffer>(i)->untyped_data());
  for (size_t i = 0; i < results.size(); ++i)
    pointers.push_back((*results.get<ffi::AnyBuffer>(i))->untyped_data());
  const bool launched = reinterpret_cast<bool (*)(int, int, void**, int)>(launch)(
      *attributes.get<int32_t>("grid_x"), *attributes.get<int32_t>("block_x"), pointers.data(),
      pointers.size());
  return launched ? ffi::Error::Success() : ffi::Error::Internal("wrong number of buffers");
}

XLA_FFI_DEFINE_HANDLER_SYMBOL(handler, run,
                              ffi::Ffi::Bind().RemainingArgs().RemainingRets().Attrs());
