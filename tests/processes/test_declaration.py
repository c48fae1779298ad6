import warnings

from cropline.processes.declaration import Model


def test_an_input_may_be_called_register():
    with warnings.catch_warnings(action="error"):

        class Inputs(Model):
            register: bool

        class MoreInputs(Inputs):
            seed: int = 0

    assert MoreInputs.model_fields["register"].is_required()
    assert MoreInputs(register=False).register is False
