"""Reads an arm's chain of joints from a URDF or an MJCF."""

from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.execution.chain import Chain
from labrobfail_supervisor.execution.config import ArmConfig
from labrobfail_supervisor.files import read_text

ARM_MODEL = Path(__file__).with_name("panda.xml")
TIP = "executor_tip"
_ONE_AXIS = (int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE))


def load_model(arm: ArmConfig) -> mujoco.MjModel:
    """Load the arm's model, and add the site `TIP` between the fingers."""
    path = arm.model or ARM_MODEL
    text = read_text(path)
    try:
        root = ElementTree.fromstring(text.lstrip())
        if any("xacro" in element.tag for element in root.iter()):
            raise InputError(f"{path} is a xacro file; expand it: xacro FILE > arm.urdf")
        urdf = root.tag == "robot"
        spec = _from_urdf(root) if urdf else mujoco.MjSpec.from_file(str(path))
        spec.compiler.fusestatic = False
        _add_tip(spec, arm)
        return spec.compile()
    except InputError:
        raise
    except (ElementTree.ParseError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path} cannot be read as a URDF or an MJCF: {cause}") from error


def chain(model: mujoco.MjModel) -> list[int]:
    """Return the joints that move the tip, from the base on."""
    bodies, body = set(), int(model.site(TIP).bodyid[0])
    while body:
        bodies.add(body)
        body = int(model.body_parentid[body])
    joints = [joint for joint in range(model.njnt) if model.jnt_bodyid[joint] in bodies]
    if not joints:
        raise InputError("arm.tip: no joint lies between it and the base")
    for joint in joints:
        if model.jnt_type[joint] not in _ONE_AXIS:
            raise InputError(f"arm.model: '{model.joint(joint).name}' is not a joint of one axis")
    return joints


def screw_chain(arm: ArmConfig) -> Chain:
    """Return the arm's kinematics in a form that needs no MuJoCo, under the driver's names."""
    data = mujoco.MjData(model := load_model(arm))
    joints = chain(model)
    data.qpos[model.jnt_qposadr[joints]] = 0.0
    mujoco.mj_kinematics(model, data)
    names = [arm.joint_names.get(name := model.joint(joint).name, name) for joint in joints]
    tip = np.eye(4)
    tip[:3, :3], tip[:3, 3] = data.site(TIP).xmat.reshape(3, 3), data.site(TIP).xpos
    slides = model.jnt_type[joints] == mujoco.mjtJoint.mjJNT_SLIDE
    return Chain(np.array(names), data.xaxis[joints], data.xanchor[joints], slides, tip)


def _from_urdf(robot: ElementTree.Element) -> mujoco.MjSpec:
    """Only the kinematics are kept, so meshes under package:// need not be found."""
    bare = ElementTree.Element("robot", name="arm")
    options = ElementTree.SubElement(bare, "mujoco")
    ElementTree.SubElement(options, "compiler", boundmass="1", boundinertia="1", fusestatic="false")
    bare.extend(ElementTree.Element("link", link.attrib) for link in robot.findall("link"))
    bare.extend(robot.findall("joint"))
    return mujoco.MjSpec.from_string(ElementTree.tostring(bare, encoding="unicode"))


def _add_tip(spec: mujoco.MjSpec, arm: ArmConfig) -> None:
    turn = Rotation.from_euler("xyz", arm.tip_rpy_rad)
    position_m = arm.tip_offset_m
    if site := spec.site(arm.tip):
        body, given = site.parent, spec.compile().site(arm.tip)
        own = Rotation.from_quat(given.quat[[1, 2, 3, 0]])
        position_m, turn = given.pos + own.apply(position_m), own * turn
    elif (body := spec.body(arm.tip)) is None:
        names = [each.name for each in (*spec.sites, *spec.bodies) if each.name]
        raise InputError(f"arm.tip: {not_one_of('link or site', arm.tip, names)}")
    body.add_site(name=TIP, pos=position_m, quat=turn.as_quat()[[3, 0, 1, 2]])
